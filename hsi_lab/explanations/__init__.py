"""What a model looked at: occlusion maps, feature maps and colours."""
