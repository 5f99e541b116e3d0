"""Put a band study in plain words, for the report and the terminal."""

from dataclasses import replace

from classifiers.bands.paired import PairedDifference
from hsi_lab.band_study.study import NEAR_NM, BandStudy, HeldOutAccuracy, interval_text
from hsi_lab.base.wording import bands_listed, counted

METHOD_NAMES = {
    "forward": "forward selection",
    "pairs": "the search of all pairs",
    "ratios": "the search of all ratios",
    "floating": "floating selection",
    "anova": "ANOVA",
    "mi": "mutual information",
    "spa": "successive projections",
    "cars": "CARS",
    "vip": "PLS-VIP",
}
_SET_ASIDE = {
    "blank": ("blank spectrum or patch", "blank spectra or patches"),
    "dead_bands": ("dead band", "dead bands"),
    "copies": ("copy of another spectrum", "copies of other spectra"),
    "unlabelled": ("row with no label", "rows with no label"),
    "cut_or_clumped": ("larva cut by the edge or in a clump", "larvae cut by the edge or in a clump"),
}
_STEADY_SHARE = 0.5


def with_conclusion(study: BandStudy) -> BandStudy:
    """Return the study with its `conclusion` filled in."""
    return replace(study, conclusion=[f"{headline(study)}.", *_findings(study)])


def headline(study: BandStudy) -> str:
    """Name the selected bands, and say whether they beat the species' own."""
    bands = bands_listed(study.selected_nm)
    if study.method == "ratios":
        bands = f"The ratio of {bands}"
    published = study.published_name
    if not study.results["shuffled"].lead.is_gain:
        also = f", and no better than {published}" if study.published_nm else ""
        return f"No bands were shown to work: the best are no better than shuffled labels{also}"
    if study.selected_nm == study.published_nm:
        return f"{bands}: the best found are the species' own bands, so no better than {published}"
    if study.verdict == "not compared":
        return bands
    adds_nothing = study.verdict == "better" and study.gain_over_length and not study.gain_over_length.is_gain
    caveat = ", but no clear help beyond length" if adds_nothing else ""
    return f"{bands}: {study.verdict} than {published}{caveat}"


def _findings(study: BandStudy) -> list[str]:
    results = study.results
    sentences = [
        f"Bands chosen this way classed {study.accuracy:.1%} of the specimens in unseen shots correctly "
        f"(95% interval {interval_text(study.accuracy_interval)}). On all the data, "
        f"{METHOD_NAMES[study.method]} chose {bands_listed(study.selected_nm)}."
    ]
    if "published" in results:
        sentences.append(_against(study.comparison_name("published"), results["published"]))
    if not results["shuffled"].lead.is_gain:
        sentences.append(_against("shuffled labels", results["shuffled"]))
        sentences.append(
            "Either these spectra do not tell the classes apart, or more shots are needed to show it."
        )
    else:
        everything = max(
            (results[key] for key in ("all", "all_shrunk") if key in results), key=lambda each: each.accuracy
        )
        sentences.append(_against(f"all {study.bands} bands", everything, "not clearly different from"))
        if not results["random"].lead.is_gain:
            sentences.append(_against("as many random bands", results["random"]))
        sentences.append(_steadiness(study))
    sentences.extend(_size(study))
    if study.settings["snv"] or study.settings["derivative"]:
        sentences.append(
            "SNV and derivatives draw on other bands too. A camera with only these filters, "
            "or a network trained on these bands, would not see the same values."
        )
    if study.simulated:
        sentences.append("The larvae are simulated, so this says nothing about real ones.")
    return sentences


def remarks(study: BandStudy) -> list[str]:
    """Say what was set aside, assumed or changed in the data."""
    counts = ", ".join(counted(count, *_SET_ASIDE[kind]) for kind, count in study.set_aside.items())
    return [f"Set aside: {counts}.", *study.notes] if counts else study.notes


def points_text(difference: PairedDifference) -> str:
    """Format a difference and its interval in percentage points."""
    low, high = difference.interval
    return f"{100 * difference.mean:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def p_text(difference: PairedDifference) -> str:
    """Write a comparison's p-value to three decimals."""
    return "p < 0.001" if difference.p < 0.001 else f"p = {difference.p:.3f}"


def _against(name: str, rival: HeldOutAccuracy, level: str = "no better than") -> str:
    """Compare the selected bands with a rival, saying `level` where the difference is not clear."""
    if rival.lead.is_gain:
        word = "better than"
    elif rival.lead.is_loss:
        word = "worse than"
    else:
        word = level
    return f"That is {word} {name} ({rival.accuracy:.1%}): {_difference(rival.lead)}."


def _difference(difference: PairedDifference) -> str:
    return f"{points_text(difference)} points, {p_text(difference)}"


def _steadiness(study: BandStudy) -> str:
    unsteady = [
        nm for nm, share in zip(study.selected_nm, study.stability, strict=True) if share < _STEADY_SHARE
    ]
    if unsteady:
        return f"The choice of {bands_listed(unsteady)} is unsteady: most resamples chose other bands."
    return (
        f"The choice is steady: each band, or one within {NEAR_NM} nm, "
        f"came up in at least {min(study.stability):.0%} of the resamples."
    )


def _size(study: BandStudy) -> list[str]:
    if study.gain_over_length is None:
        return []
    selected = study.results["selected"]
    gain = study.gain_over_length
    sentences = [
        f"Length alone gives {study.results['length'].accuracy:.1%}, and these bands add "
        f"{'to it' if gain.is_gain else 'nothing clear to it'}: {_difference(gain)}."
    ]
    if selected.size_share is not None:
        sentences.append(
            f"Size alone can explain {selected.size_share:.0%} of their gain over chance: "
            f"with it taken out of the spectra, they give {selected.without_size:.1%}."
        )
    return sentences
