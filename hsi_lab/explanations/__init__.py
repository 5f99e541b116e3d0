"""What a model looked at: activation maps, feature maps and colours."""
