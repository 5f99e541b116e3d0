"""The steps from one file to its result: read, detect, check the quality, and classify."""
