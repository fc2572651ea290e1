"""A stand-in for NxSDK: a board that computes its spikes from the registers written to it.

So a wrong weight, exponent, bias, threshold or axon on the way to the chip gives wrong spikes.
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from types import ModuleType, SimpleNamespace

import numpy as np
import stand_in

__version__ = "1.0.0"

_MOST_PRELOADED_STEPS = 5000  # nengo-loihi, issue 51
_OUTPUT_AXONS = 4096
_SYNAPSE_FORMATS = 8
_PROFILE = ("decayU", "decayV", "refractDelay")


class Register:
    """Has any field and any index, each a register itself until it is written."""

    def __init__(self):
        self.entries = defaultdict(Register)

    def __getattr__(self, name):
        setattr(self, name, Register())
        return getattr(self, name)

    def __getitem__(self, index):
        return self.entries[int(index)]

    def configure(self, **fields):
        vars(self).update(fields)


def _decay(values, amount):
    return np.sign(values) * (np.abs(values) * (4096 - amount) >> 12)


def _wrap(values, bits):
    return (values + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


class States:
    """A core's ``cxState``. A write reaches the chip only while the board is in ``sync``."""

    def __init__(self, core, neuron=None):
        vars(self).update(core=core, neuron=neuron)

    def __getitem__(self, neuron):
        return States(self.core, neuron)

    def __setattr__(self, name, value):
        assert name in ("u", "v")
        if self.core.parent.parent.sync:
            getattr(self.core, name)[self.neuron] = value


class Core(Register):
    def __init__(self, chip, index):
        super().__init__()
        self.parent, self.id, self.axons = chip, 4 + index, defaultdict(list)
        self.cxState = States(self)

    def createDiscreteAxon(self, srcCxId, dstChipId, dstCoreId, dstSynMapId):
        self.axons[srcCxId].append((dstCoreId, dstSynMapId))

    def load(self):
        neurons = list(self.cxCfg.entries.values())
        self.bias = np.array([int(neuron.bias) << int(neuron.biasExp) for neuron in neurons])
        self.u, self.v, self.resting, self.input = np.zeros((4, len(neurons)), np.int64)
        profiles = [vars(self.cxProfileCfg[neuron.cxProfile]) for neuron in neurons]
        self.profile = SimpleNamespace(
            **{name: np.array([each[name] for each in profiles]) for name in _PROFILE}
        )
        self.vth = np.array([self.vthProfileCfg[each.vthProfile].staticCfg.vth for each in neurons])
        assert all(0 < index < _SYNAPSE_FORMATS for index in self.synapseFmt.entries)
        self.rows = {}
        for axon, entry in self.synapseMap.entries.items():
            row = [self.synapses[entry.synapsePtr + i] for i in range(entry.synapseLen)]
            layout = self.synapseFmt[row[0].synFmtId]
            targets = np.array([synapse.CIdx for synapse in row])
            if layout.compression == 3:  # dense rows store no indices
                targets = targets[0] + np.arange(len(row))
            weights = np.array([synapse.Wgt for synapse in row]) // 2 * 2  # a bit goes to the sign
            self.rows[axon] = targets + entry.discreteMapEntry.cxBase, weights << 6 + layout.wgtExp

    def step(self):
        profile, limits = self.profile, self.dendriteSharedCfg
        self.u = _wrap(_decay(self.u, profile.decayU + 1) + _wrap(self.input, 22), 24)
        self.v = _decay(self.v, profile.decayV) + _wrap(self.u + self.bias, 24)
        self.v = self.v.clip(1 - 2**limits.negVmLimit, 2 ** (9 + 2 * limits.posVmLimit) - 1)
        self.v[self.resting > 0] = 0
        spiked = self.v > self.vth << 6
        self.v[spiked], self.input[:] = 0, 0
        self.resting = np.where(spiked, profile.refractDelay - 1, np.maximum(self.resting - 1, 0))
        self.spike = spiked.astype(int)
        return [axon for neuron in np.flatnonzero(spiked) for axon in self.axons[neuron]]


class N2Board:
    def __init__(self, board_id, n_chips, cores_per_chip, synapses_per_core):
        chip = SimpleNamespace(id=0, parent=self)
        chip.n2Cores = chip.n2CoresAsList = [Core(chip, i) for i in range(cores_per_chip[0])]
        self.n2Chips, self.cores = [chip], {core.id: core for core in chip.n2Cores}
        self.started, self.inputs, self.probes, self.condition = False, defaultdict(list), [], None
        self.time, self.sent, self.sync = 0, [], False
        self.executor = SimpleNamespace(hasStarted=lambda: self.started)
        self.monitor = SimpleNamespace(probe=self._probe)

    def _probe(self, states, neurons, key):
        assert key in ("spike", "u", "v")
        probes = [SimpleNamespace(timeSeries=SimpleNamespace(data=[])) for _ in neurons]
        self.probes += [(states.core, key, *pair) for pair in zip(neurons, probes)]  # noqa: B905
        counters = sum(key == "spike" for _, key, _, _ in self.probes)
        if counters > stand_in.SPIKE_COUNTERS:  # nengo-loihi, pull request 281
            raise Exception("All the Spike Counters are being Used")
        return probes

    def probe(self, parameter, condition):
        assert parameter == "energy"
        assert not self.started
        stand_in.fail_on("probe cannot attach")
        self.condition = condition

    def start(self):
        if stand_in.FAULT == "no board":
            raise OSError("no board answers")
        if stand_in.FAULT == "interrupted in the queue":
            subprocess.run(["srun", str(os.getppid())])
        stand_in.wait_for_a_board()
        for core in self.cores.values():
            probes = sum(probed is core and key == "spike" for probed, key, _, _ in self.probes)
            if sum(map(len, core.axons.values())) + probes > _OUTPUT_AXONS:  # issues 242 and 326
                raise RuntimeError("Number of AxonCfg registers exceeded")
            core.load()
        stand_in.note("load")
        print("the SDK chatters")
        self.started = True

    def run(self, steps, aSync):
        assert not aSync
        if max(self.inputs, default=0) - self.time > _MOST_PRELOADED_STEPS:
            time.sleep(600)
        if self.condition and self.time:
            stand_in.fail_on("probe fails midway")
        lag = 1 + (stand_in.FAULT == "late")
        for _ in range(steps):
            self.time += 1
            for core_id, axon in self.sent + self.inputs.pop(self.time - lag, []):
                targets, weights = self.cores[core_id].rows[axon]
                self.cores[core_id].input[targets] += weights
            self.sent = [spike for core in self.cores.values() for spike in core.step()]
            for core, key, neuron, probe in self.probes:
                probe.timeSeries.data.append(getattr(core, key)[neuron])

    def disconnect(self):
        stand_in.note("disconnect")
        if self.condition:
            stand_in.fail_on("probe fails midway")
            assert (self.condition.tStart, self.condition.tEnd) == (1, self.time)
            if stand_in.FAULT == "probe is empty":
                return
            power = {"dynamic": 1e3 * stand_in.DYNAMIC_WATTS, "static": 1e3 * stand_in.STATIC_WATTS}
            stats = SimpleNamespace(power=power, timePerTimestep=stand_in.MICROSECONDS_PER_STEP)
            self.energyTimeMonitor = SimpleNamespace(powerProfileStats=stats)


class BasicSpikeGenerator:
    addPop16Spike = addPop32Spike = None

    def __init__(self, board):
        self.board = board

    def addSpike(self, time, chipId, coreId, axonId):
        assert time > self.board.time
        self.board.inputs[time].append((coreId, axonId))


def _offer(path, **members):
    name = __name__
    for part in path.split("."):
        parent, name = sys.modules[name], f"{name}.{part}"
        setattr(parent, part, sys.modules.setdefault(name, ModuleType(name)))
    vars(sys.modules[name]).update(members)


_offer("api.enums.api_enums", ProbeParameter=SimpleNamespace(ENERGY="energy"))
_offer("arch.n2a.compiler.tracecfggen.tracecfggen", TraceCfgGen=None)
_offer("arch.n2a.n2board", N2Board=N2Board)
_offer("compiler.microcodegen.interface")
_offer("graph.graph", Graph=object)
_offer("graph.monitor.probes", PerformanceProbeCondition=SimpleNamespace)
_offer("graph.nxinputgen.nxinputgen", BasicSpikeGenerator=BasicSpikeGenerator)
_offer("graph.nxprobes", N2SpikeProbe=SimpleNamespace(probeDict={}))
_offer("graph.processes.phase_enums", Phase=None)
