"""Connecting to a Dask cluster, once it is fit to be sent patients' rows."""

import os
from contextlib import suppress
from typing import Any

from cureport.errors import InputError

CONNECT_SECONDS = 5
LOOPBACK = ("127.0.0.1", "::1")


def is_encrypted(address: str) -> bool:
    return address.startswith(("tls://", "wss://"))


def is_private(address: str) -> bool:
    """Whether what is sent there is encrypted, or never leaves this machine. No name is looked up."""
    from distributed.comm.addressing import parse_address, parse_host_port

    with suppress(ValueError):
        return is_encrypted(address) or parse_host_port(parse_address(address)[1], 0)[0] in (*LOOPBACK, "localhost")
    return False


def refuse_unless_private(what: str, address: str) -> None:
    if not is_private(address):
        raise InputError(
            f"{what} at {address} is reached without encryption, so patients' rows would cross the network in the "
            "clear, to a machine on which anyone there can run code. Use TLS, as docs/clusters.md shows. If your data "
            "agreement allows this network, add --allow-unencrypted (in Python, allow_unencrypted=True)."
        )


def connect(scheduler: str, allow_unencrypted: bool) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask. Install cureport with its extra: pip install ".[cluster]"') from None
    if not allow_unencrypted:
        refuse_unless_private("The Dask scheduler", scheduler)
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints. For tls://, set the certificates as docs/clusters.md shows."
        ) from None
    try:
        check_workers(client, scheduler)
        # A scheduler here, or a tunnel to one, can still pass the rows on.
        for worker in () if allow_unencrypted else client.nthreads():
            refuse_unless_private("A worker", worker)
    except BaseException:
        client.close()
        raise
    return client


def check_workers(client: Any, scheduler: str) -> None:
    from cureport.execution.cache import software_digest

    try:
        client.wait_for_workers(1, timeout=float(os.environ.get("CUREPORT_WAIT_FOR_WORKERS", 30)))
    except TimeoutError:
        raise InputError(
            f"The Dask scheduler at {scheduler} has no workers. Start some with `dask worker {scheduler}`."
        ) from None
    try:
        same = set(client.run(software_digest).values()) == {software_digest()}
    except ImportError:
        same = False
    if not same:
        raise InputError(
            f"The workers at {scheduler} do not have this version of cureport and of its libraries, so their results "
            "could differ. Install the same versions on every worker."
        )
