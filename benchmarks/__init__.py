"""Scripts that measure the figures in docs/methods. Run each as `python -m benchmarks.NAME`."""
