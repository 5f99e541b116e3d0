"""What a lab would write in place of hsi-lab: scripts that go from ENVI cubes to class probabilities.

They import nothing of hsi-lab, check nothing and store nothing. Their networks have random weights, so they
are a measure of time only.

    python -m benchmarks.yardsticks.networks              export the networks that `expert` loads, once
    python -m benchmarks.yardsticks.plain CUBE.hdr ...
    python -m benchmarks.yardsticks.expert {default,int8} CUBE.hdr ...
"""

import os

# OpenVINO and NNCF send usage data unless they believe that they run in continuous integration.
os.environ["CI"] = "true"
os.environ["NNCF_CI"] = "1"
