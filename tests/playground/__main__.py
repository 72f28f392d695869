"""`make playground`: Kubernetes and Slurm on loopback, until Ctrl-C."""

import os
import shlex
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from playground.kubelet import RUNS, kubelet
from playground.kubernetes import control_plane
from playground.processes import BIN
from playground.slurm import slurm
from slackwater.live.kubernetes.marks import LOCATION

LOCATIONS = "north", "south"


def main():
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="playground-")))
        plane = stack.enter_context(control_plane(folder / "kubernetes"))
        stack.enter_context(kubelet(plane))
        for location in LOCATIONS:
            for number in (1, 2):
                plane.add_node(f"{location}-{number}", labels={LOCATION: location})
        batch = stack.enter_context(slurm(folder / "slurm"))

        programs = f"{BIN}:{batch.env['PATH'].removesuffix(os.environ['PATH'])}"
        print(
            f"# Kubernetes has two nodes at each location, {' and '.join(LOCATIONS)}. In another shell:",
            f"export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}",
            *(f"export {name}={shlex.quote(batch.env[name])}" for name in ("SLURM_CONF", "LD_LIBRARY_PATH")),
            f'export PATH={shlex.quote(programs)}"$PATH"',
            f"# Try: kubectl run hello --image=none --restart=Never --annotations={RUNS}=30",
            "# Try: sbatch --output=/dev/null --wrap='sleep 30'",
            f"# Logs are in {plane.folder} and {batch.folder}. Ctrl-C ends all, and deletes them.",
            sep="\n",
            flush=True,
        )
        while True:
            signal.pause()


main()
