"""A shot as the workspace gives it back, which a notebook can show and tabulate."""

import base64
import html
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from acquisition.cube import Cube
from acquisition.errors import HsiLabError
from hsi_lab.base.paths import as_unicode
from hsi_lab.base.wording import counted, stages_listed
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.pipeline.reload import revisit
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.pipeline.tables import Columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredShot(ScoredShot):
    """A `ScoredShot` with its corrections applied. In Jupyter it shows as a picture with its outlines."""

    cube: Cube | None = field(default=None, repr=False, compare=False)
    """What was scored, if that was a cube and not a file."""

    def to_dataframe(self) -> "pd.DataFrame":
        """Return its rows of `larvae.csv`."""
        return Columns.of([self.model], metadata=sorted(self.metadata)).dataframe("larvae", [self])

    def _repr_html_(self) -> str:
        from hsi_lab.pipeline.overlay import backdrop_of, draw_picture

        stages = stages_listed(self.stage_counts.items())
        simulated = "Simulated. " if self.simulated else ""
        caption = f"{self.path.name}: {stages or counted(0, 'larva', 'larvae')}. {simulated}{self.message}"
        try:
            if self.cube is None:
                frame = revisit(self, [])
            else:
                frame = read_frame(Reader(Settings()).open(self.cube), whole=self.model.whole)
            encoded = base64.b64encode(draw_picture(backdrop_of(frame), self)).decode()
            picture = f'<img src="data:image/jpeg;base64,{encoded}" alt="The outlined larvae" width="640">'
        except HsiLabError as error:
            picture, caption = "", f"{caption} {error}"
        return f"<figure>{picture}<figcaption>{html.escape(as_unicode(caption))}</figcaption></figure>"
