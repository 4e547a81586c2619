"""Named recipes for `gatewatch train`."""

from gatewatch.errors import GatewatchError
from gatewatch_training.recipes.gates import DENSENET, FINE_TUNE, FUSION
from gatewatch_training.recipes.papers import PAPERS
from gatewatch_training.recipes.recipe import Recipe
from gatewatch_training.recipes.swift import SWIFT

RECIPES = {"swift": SWIFT, "densenet": DENSENET, "fusion": FUSION, "fine-tune": FINE_TUNE, **PAPERS}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise GatewatchError(f"there is no recipe {name}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
