"""The station's window. It draws the controller's attributes and passes on keys and clicks."""
