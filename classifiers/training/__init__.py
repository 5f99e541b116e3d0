"""The only code that imports torch. It takes arrays and gives back arrays and ONNX bytes."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when timm imports the hub's client
