"""The server: FedAvg from fresh weights. It sees no photo."""

from pathlib import Path

import numpy as np
from flwr.app import ArrayRecord, Context
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvg

import task

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    config = {key: str(value) for key, value in context.run_config.items()}
    devices = len(task.SHARDS)
    strategy = FedAvg(fraction_evaluate=0, min_train_nodes=devices, min_available_nodes=devices)
    start = ArrayRecord([task.fresh_weights(Path(config["model"]))])
    result = strategy.start(grid, start, num_rounds=int(config["rounds"]))
    [weights] = result.arrays.to_numpy_ndarrays()
    np.save(config["result"], weights)
