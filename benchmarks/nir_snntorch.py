"""What benchmarks/nir.py and the tests run in snnTorch. `call` these in lava-dl's environment."""

import nir
import numpy as np
import snntorch as snn
import torch
from snntorch.export_nir import export_to_nir
from torch import nn

DT = 1e-4
HIDDEN, CLASSES, SMOOTHING = 48, 6, 0.9


class Labeller(nn.Module):
    """Recurrent neurons with snnTorch's default reset: by subtraction, one step later."""

    def __init__(self, inputs):
        super().__init__()
        self.synapses, self.readout = nn.Linear(inputs, HIDDEN), nn.Linear(HIDDEN, CLASSES)
        self.synapses.bias.data *= 0.1
        beta = torch.tensor([0.8, 0.97]).repeat_interleave(HIDDEN // 2)
        self.neurons = snn.RLeaky(beta, linear_features=HIDDEN, init_hidden=True)
        self.neurons.recurrent.bias.data *= 0.1

    def forward(self, row):
        return self.readout(self.neurons(self.synapses(row)))

    def scores(self, rows):
        """The smoothed readout. Both are shaped (cases, steps, ...)."""
        self.neurons.spk, self.neurons.mem = torch.zeros(2, len(rows), HIDDEN)
        smooth, scores = 0, []
        for row in rows.unbind(1):
            smooth = SMOOTHING * smooth + (1 - SMOOTHING) * self(row)
            scores.append(smooth)
        return torch.stack(scores, 1)


def train(path, train_x, train_y, test_x, updates, length):
    """Train on pieces of ``length`` steps, write the NIR file, and label each step of the test."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    x, y = torch.tensor(train_x).float(), torch.tensor(train_y).long()
    network = Labeller(x.shape[2])
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.015, total_steps=updates)
    for _ in range(updates):
        cases = torch.randint(len(x), (64, 1))
        steps = torch.randint(x.shape[1] - length, (64, 1)) + torch.arange(length)
        scores = network.scores(x[cases, steps])[:, length // 4 :].flatten(0, 1)
        labels = y[cases, steps][:, length // 4 :].flatten()
        optimiser.zero_grad()
        nn.functional.cross_entropy(scores, labels, ignore_index=-1).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        labels = network.scores(torch.tensor(test_x).float()).argmax(2).numpy()
        graph = export_to_nir(network, x[0, 0])
    # snnTorch exports no neuron that does not fire, so the smoothing is added by hand.
    ones = np.ones(CLASSES)
    graph.nodes["smooth"] = nir.LI(ones * DT / (1 - SMOOTHING), ones, ones * 0)
    graph.edges = [(a, "smooth" if b == "output" else b) for a, b in graph.edges]
    graph.edges.append(("smooth", "output"))
    nir.write(path, graph)
    return {"labels": labels}


def _tensor(values):
    return torch.tensor(values).float()


def _module(node):
    """By hand: snnTorch's importer gives IF neurons a leak, and has no sum pooling."""
    kind = type(node).__name__
    if kind == "IF":
        settings = {"reset_mechanism": "zero", "init_hidden": True}
        return snn.Leaky(1.0, _tensor(node.v_threshold), **settings)
    if kind == "Conv2d":
        weight, bias = _tensor(node.weight), _tensor(node.bias)
        return lambda x: torch.conv2d(x, weight, bias, tuple(node.stride), tuple(node.padding))
    if kind == "SumPool2d":
        sizes = tuple(node.kernel_size), tuple(node.stride)
        return lambda x: nn.functional.avg_pool2d(x, *sizes, divisor_override=1)
    if kind == "Flatten":
        return nn.Flatten()
    weight, bias = _tensor(node.weight), _tensor(getattr(node, "bias", 0))
    return lambda x: x @ weight.T + bias


def _synaptic(node, reset):
    decays = (_tensor(1 - DT / tau) for tau in (node.tau_syn, node.tau_mem))
    settings = {"reset_mechanism": reset, "reset_delay": False, "init_hidden": True}
    return snn.Synaptic(*decays, _tensor(node.v_threshold), **settings)


@torch.no_grad()
def run_cnn(path, spikes, nudge=0):
    """The count of each output of the NIR paper's CNN, whose nodes are numbered in order."""
    nodes = nir.read(path, type_check=False).nodes
    rng = np.random.default_rng(0)
    for node in (node for node in nodes.values() if hasattr(node, "weight")):
        node.weight = node.weight + rng.uniform(-nudge, nudge, node.weight.shape)
    modules, counts = [_module(nodes[str(index)]) for index in range(len(nodes) - 2)], 0
    for row in torch.tensor(spikes).unbind(1):
        x = row.float()
        for module in modules:
            x = module(x)
        counts = counts + x
    return {"counts": counts.numpy()}


@torch.no_grad()
def run_braille(path, spikes, reset):
    """The count of each output of one of the NIR paper's recurrent networks."""
    nodes = nir.read(path, type_check=False).nodes
    first, feedback, second = (_module(nodes[name]) for name in ("fc1", "lif1.w_rec", "fc2"))
    hidden, output = (_synaptic(nodes[name], reset) for name in ("lif1.lif", "lif2"))
    fired, counts = torch.zeros(len(spikes), len(nodes["fc1"].weight)), 0
    for row in _tensor(spikes).unbind(1):
        fired = hidden(first(row) + feedback(fired))
        counts = counts + output(second(fired))
    return {"counts": counts.numpy()}
