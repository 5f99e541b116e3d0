"""The shipped plans build the networks whose sizes their papers print."""

from dataclasses import replace

import pytest

from classifiers.experiments.plan_files import SHIPPED, read_plan
from classifiers.training.network import pretrained_network


def untrained(plan, network, class_count):
    recipe = plan.recipe_of({"network": network})
    recipe = replace(
        recipe, architecture=f"{recipe.architecture.partition('.')[0]}.random", window_px=(32, 32)
    )
    return pretrained_network(recipe, 3, class_count).members[0]


def test_ainsectid_unfreezes_the_parameters_of_its_table_2():
    plan = read_plan(SHIPPED["ainsectid"], {})
    resnet = untrained(plan, "ResNet101", 2)
    counts = []
    for phases in plan.study["unfreezing"].vary["unfreeze"]:
        resnet.train_last(phases[-1])
        counts.append(sum(each.numel() for each in resnet.backbone.parameters() if each.requires_grad))
    assert counts == pytest.approx([4_465_664, 8_931_328, 14_450_176, 15_831_308], rel=0.002)


def test_dhdcnets_members_have_the_parameters_of_its_table_3():
    plan = read_plan(SHIPPED["dhdcnet"], {})
    members = [untrained(plan, name, 5) for name in plan.members("DHDCNet")]
    # The paper's counts include the running statistics of batch normalisation.
    counts = [sum(each.numel() for each in member.state_dict().values()) for member in members]
    assert counts == pytest.approx([20_554_821, 22_964_781], abs=100)
