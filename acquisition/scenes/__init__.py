"""Random drawn scenes, far wider than bagworms on paper, from which the finder learns."""
