"""QGIS's history and "Copy as" commands spell a run's parameters in their own way."""

import ast
import json

import pytest
from qgis.core import QgsProcessingContext, QgsProcessingUtils

from slashpiles.processing_provider.provider import ALGORITHMS
from slashpiles.tests.processing_provider.every import ON_SWEEP_TABLES, differences, figures

READ_AS_LAYERS = ("source", "raster", "multilayer")


def from_history(algorithm, parameters, context):
    return json.loads(json.dumps(algorithm.asMap(parameters, context)))["inputs"]


def from_python_command(algorithm, parameters, context):
    call = ast.parse(algorithm.asPythonCommand(parameters, context), mode="eval").body
    return ast.literal_eval(call.args[1])


@pytest.mark.parametrize("spelled", [from_history, from_python_command])
@pytest.mark.parametrize("name", [a.ID for a in ALGORITHMS if a.ID not in ON_SWEEP_TABLES])
def test_a_repeated_run_changes_no_figure(provider, run, full, clean, project, name, spelled):
    algorithm, context = provider.algorithm(name), QgsProcessingContext()
    context.setProject(project)

    def as_in_the_dialog(source):
        if isinstance(source, list):
            return [as_in_the_dialog(each) for each in source]
        layer = QgsProcessingUtils.mapLayerFromString(str(source), context)
        project.addMapLayer(context.takeResultLayer(layer.id()) or layer)
        return layer.id()

    parameters = {d.name(): d.defaultValue() for d in algorithm.parameterDefinitions()}
    for key, value in full(name).items():
        is_layer = algorithm.parameterDefinition(key).type() in READ_AS_LAYERS
        parameters[key] = as_in_the_dialog(value) if is_layer else value
    parameters = spelled(algorithm, parameters, context)
    project.clear()
    assert not differences(figures(run(name, **parameters)), clean(name))
