"""Reading the register of fronds examined."""
