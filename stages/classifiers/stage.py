"""One member of the ensemble, as a stage."""

from pipeline.messages import Message
from pipeline.stage import Stage
from stages.classifiers.structure import structure_of
from stages.messages import Features, Votes
from stages.model import Model


class Classifier(Stage):
    """Votes on each batch of echoes. It passes nothing on: the combiner hears the features stage itself."""

    def __init__(self, model: Model, member_name: str) -> None:
        self._name = member_name
        self._score = structure_of(model, member_name)

    def process(self, message: Message) -> tuple[Votes, ...]:
        if not isinstance(message, Features) or not len(message.measures):
            return ()
        return (Votes(message.batch, self._name, self._score(message.measures, message.chips)),)
