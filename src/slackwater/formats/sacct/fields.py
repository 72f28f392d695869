"""sacct's fields: which of them are read, and the command that prints them."""

from collections.abc import Iterable

from slackwater.formats.tables.sheet import key

COMMAND = (
    "TZ=UTC SLURM_TIME_FORMAT=standard sacct --allusers --allocations --duplicates --parsable2 "
    "--starttime now-90days --format JobID,User,Account,Partition,QOS,State,Submit,Eligible,Start,End,"
    "Elapsed,Timelimit,AllocCPUS,AllocTRES,NodeList,ConsumedEnergyRaw,JobName,SubmitLine > jobs.txt"
)
ADVICE = f"Export the jobs with: {COMMAND}"


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.lower().split())


FREE_TEXT = _keys(
    "JobName SubmitLine Comment AdminComment SystemComment Constraints WorkDir Extra StdOut StdErr"
)
RESOURCES = _keys("AllocTRES ReqTRES")
NUMERIC = _keys(
    "Submit Eligible Start End Elapsed ElapsedRaw Timelimit TimelimitRaw CPUTime CPUTimeRAW AllocCPUS NCPUS "
    "ReqCPUS AllocNodes NNodes ReqNodes ReqMem ConsumedEnergy ConsumedEnergyRaw JobIDRaw"
)
LABELS = _keys("User Account Partition QOS Cluster")
READ = NUMERIC | RESOURCES | LABELS | _keys("JobID JobName SubmitLine State NodeList AllocGRES ReqGRES")

_ONLY_IN_SLURM = RESOURCES | _keys(
    "JobIDRaw ElapsedRaw TimelimitRaw CPUTimeRAW AllocCPUS NCPUS ReqCPUS AllocNodes NNodes ReqMem MaxRSS"
)
_NEVER_IN_SLURM = _keys(
    "submitted submittedat submittime submissiontime starttime endtime duration runtime walltime cores cpus"
)


def is_header(names: Iterable[str]) -> bool:
    """Of sacct's output, and not of a plain table that borrows a name or two."""
    written = set(names)
    keys = set(map(key, written))
    slurms = "JobID" in written or bool(keys & _ONLY_IN_SLURM)
    return slurms and len(keys & READ) >= 2 and not any(k.startswith(tuple(_NEVER_IN_SLURM)) for k in keys)
