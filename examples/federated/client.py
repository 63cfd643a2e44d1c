"""A device: it trains the server's weights on its own photos, and sends them back."""

from pathlib import Path

from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

import task

app = ClientApp()


@app.train()
def train(message: Message, context: Context) -> Message:
    config = context.node_config
    photos = task.read_shard(Path(config["dataset"]), config["device"])
    [weights] = message.content["arrays"].to_numpy_ndarrays()
    round_number = message.content["config"]["server-round"]
    weights = task.train(Path(config["model"]), weights, photos, round_number)
    metrics = MetricRecord({"num-examples": len(photos.labels)})
    reply = RecordDict({"arrays": ArrayRecord([weights]), "metrics": metrics})
    return Message(reply, reply_to=message)
