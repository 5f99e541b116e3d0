"""Add up what each of the user's products has cost, and how well it worked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from hsi_lab.field_census.blocks import Block, Efficacy
from hsi_lab.field_census.estate_facts import EstateFacts
from hsi_lab.field_census.records import block_key
from hsi_lab.workspace.names import name_key, same_estate


@dataclass
class ProductUse:
    """The treatments with one product.

    Attributes
    ----------
    hectares
        None if that of any treatment is not known.
    efficacies
        Of those treatments that were recounted, and in which no other product was used.
    """

    name: str
    price_per_ha: float | None
    treatments: int = 0
    hectares: float | None = 0.0
    efficacies: list[Efficacy] = field(default_factory=list)

    @property
    def cost(self) -> float | None:
        return (
            None if self.price_per_ha is None or self.hectares is None else self.price_per_ha * self.hectares
        )

    def percents(self, kind: str) -> list[float]:
        """Return the efficacies of one kind: ``corrected`` or ``observed``."""
        return [each.percent for each in self.efficacies if each.kind == kind and each.percent is not None]


def product_uses(blocks: Sequence[Block], facts: EstateFacts) -> list[ProductUse]:
    """Return the products that were used, by name."""
    priced = {name_key(name): (name, price) for name, price in facts.prices.items()}
    by_name, on_the_day = defaultdict(list), defaultdict(set)
    for block in blocks:
        by_name[name_key(block.name)].append(block)
    for each in facts.applications:
        on_the_day[block_key(each.estate, each.block), each.day].add(name_key(each.product))
    uses: dict[str, ProductUse] = {}
    for applied in facts.applications:
        if not (key := name_key(applied.product)):
            continue
        use = uses.setdefault(key, ProductUse(*priced.get(key, (applied.product, None))))
        mapped = facts.blocks.find(applied.estate, applied.block)
        hectares = applied.hectares or (mapped.hectares if mapped else None)
        use.treatments += 1
        use.hectares = None if hectares is None or use.hectares is None else use.hectares + hectares
        if len(on_the_day[block_key(applied.estate, applied.block), applied.day]) > 1:
            continue
        for block in by_name[name_key(applied.block)]:
            recounts = [
                each.efficacy
                for each in block.rounds
                if each.efficacy and each.efficacy.treated_on == applied.day
            ]
            if same_estate(block.estate, applied.estate):
                use.efficacies += [each for each in recounts if each.percent is not None][:1]
    return [uses[key] for key in sorted(uses)]
