"""A network as snnTorch runs and exports it. `call` this in lava-dl's environment."""

import nir
import snntorch as snn
import torch
from snntorch.export_nir import export_to_nir


def run_and_export(path, spikes):
    torch.manual_seed(0)
    image, flat = torch.ones(4, 3, 3), torch.ones(9)
    network = torch.nn.Sequential(
        torch.nn.Conv2d(2, 4, 3),
        torch.nn.AvgPool2d(2),
        snn.Leaky(0.9 * image, 0.3 * image, init_hidden=True),
        torch.nn.Flatten(),
        torch.nn.Linear(36, 9),
        snn.Synaptic(0.5 * flat, 0.8 * flat, 0.4 * flat, init_hidden=True),
        torch.nn.Linear(9, 9),
        snn.RSynaptic(0.6, 0.7, linear_features=9, init_hidden=True),
    )
    rows = torch.tensor(spikes).float()[:, None]
    with torch.no_grad():
        fired = torch.cat([network(row) for row in rows]).numpy()
        nir.write(path, export_to_nir(network, rows[0], ignore_dims=[0]))
    return {"fired": fired}
