from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingFeedback
from qgis.PyQt.QtCore import QEventLoop


def in_background(algorithm, parameters, context):
    """The results of a run as a task, as the dialog starts it. It must succeed."""
    feedback, loop, outcomes = QgsProcessingFeedback(), QEventLoop(), []
    task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
    task.executed.connect(lambda *outcome: (outcomes.append(outcome), loop.quit()))
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    [(succeeded, results)] = outcomes
    assert succeeded, feedback.textLog()
    return results
