"""A small private network of namespaces, each a machine with a name and an address of its own."""

import subprocess
from pathlib import Path

import psutil

from tests.support.fleet import until
from tests.support.ray_nodes import alive

BRIDGE = "hg-faults"
HEAD, SERVICES = "10.213.0.1", "10.213.0.2"
SITES = [f"10.213.0.{n}" for n in range(11, 17)]


def ip(command, inside=()):
    subprocess.run([*inside, "ip", *command.split()], check=True)


class Network:
    """The head, the store, the model API and the sites are all here, on the bridge."""

    def __init__(self, private_folder):
        self.private_folder = private_folder
        """Each machine sees an empty folder of its own there."""
        self._machines = []

    def __enter__(self):
        ip(f"link add {BRIDGE} address 02:00:00:00:d5:01 type bridge")
        for address in [HEAD, SERVICES, *SITES]:
            ip(f"address add {address}/24 dev {BRIDGE}")
        ip(f"link set {BRIDGE} up")
        return self

    def __exit__(self, *_):
        for machine in self._machines:
            machine.unplug()
        ip(f"link delete {BRIDGE}")

    def machine(self, name, address):
        self._machines.append(machine := Machine(name, address, self.private_folder))
        return machine


class Machine:
    def __init__(self, name, address, private_folder):
        self.name, self.address = name, address
        spaces = ["--uts", "--mount", *([] if address == HEAD else ["--net"])]
        self._anchor = psutil.Popen(["unshare", *spaces, "sleep", "infinity"])
        until(lambda: self._anchor.name() == "sleep", "the namespaces")
        self.inside = ["nsenter", f"--target={self._anchor.pid}", *spaces]
        for command in [["hostname", name], ["mount", "-t", "tmpfs", "none", private_folder]]:
            subprocess.run([*self.inside, *command], check=True)
        if address != HEAD:
            ip(f"link add hg-{name} type veth peer name eth0 netns {self._anchor.pid}")
            ip(f"link set hg-{name} master {BRIDGE} up")
            for command in [
                f"address add {address}/24 dev eth0",
                "link set eth0 up",
                "link set lo up",
            ]:
                ip(command, self.inside)

    def cut_off(self):
        """From the head alone. It can still reach the sites and the store, which is the danger."""
        ip(f"route add blackhole {HEAD}/32", self.inside)

    def reconnect(self):
        ip(f"route delete blackhole {HEAD}/32", self.inside)

    def processes(self):
        """Everything on it, whoever the parent has become."""
        own = _machine_of(self._anchor)
        others = (p for p in psutil.process_iter() if p.pid != self._anchor.pid)
        return [process for process in others if _machine_of(process) == own and alive(process)]

    def unplug(self):
        self._anchor.kill()
        self._anchor.wait()


def _machine_of(process):
    try:
        return Path(f"/proc/{process.pid}/ns/uts").readlink()
    except OSError:
        return None
