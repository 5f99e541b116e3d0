"""`python -m hsi_lab`, which is the same as the `hsi-lab` command."""

from hsi_lab.cli.app import main

if __name__ == "__main__":
    main()
