"""The live station. `controller.Station` is all its behaviour; only `views` imports Qt."""
