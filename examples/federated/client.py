"""A device: it trains the server's weights on its own photos, and sends them back."""

from pathlib import Path

from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

import task

app = ClientApp()


@app.train()
def train(message: Message, context: Context) -> Message:
    config = {key: str(value) for key, value in context.node_config.items()}
    photos = task.read_shard(Path(config["dataset"]), int(config["device"]))
    [weights] = message.content.array_records["arrays"].to_numpy_ndarrays()
    round_number = message.content.config_records["config"]["server-round"]
    assert isinstance(round_number, int)
    weights = task.train(Path(config["model"]), weights, photos, round_number)
    metrics = MetricRecord({"num-examples": len(photos.labels)})
    reply = RecordDict({"arrays": ArrayRecord([weights]), "metrics": metrics})
    return Message(reply, reply_to=message)
