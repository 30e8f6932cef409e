"""Add the profiles of other routes to that of a port."""

from collections.abc import Sequence

from fa4port.errors import Fa4portError
from fa4port.manifest.cases import CallCase, Case
from fa4port.port import Port
from fa4port.profile.baseline import Speed, write_speed
from fa4port.profile.results import BASELINE_ROUTE, Gap, Profiling


def still_to_profile(profiling: Profiling, cases: Sequence[Case], route: str) -> list[CallCase]:
    """The calls of attention entry points that ran, but on another route."""
    names = {case.name for case in profiling.cases if case.route not in (None, route)}
    return [case for case in cases if isinstance(case, CallCase) and case.name in names]


def claimed_by(port: Port, cases: Sequence[CallCase], route: str) -> list[CallCase]:
    return [case for case in cases if port.routes.get(case.call) == route]


def add_route(profiling: Profiling, cases: Sequence[Case], route: str, found: Profiling) -> None:
    served = {case.name: case for case in found.cases if case.route == route}
    failures = {result.name: result.message for result in found.results if result.exit_code}
    for case in cases:
        if case.name in served:
            profiling.other_routes.append(served[case.name])
        elif case.name in failures:
            profiling.gaps.append(Gap(case.name, route, failures[case.name], failed=True))
        else:
            profiling.gaps.append(Gap(case.name, route, "the route does not serve this call"))


def add_failure(
    profiling: Profiling, cases: Sequence[Case], route: str, error: Fa4portError
) -> None:
    profiling.gaps += [Gap(case.name, route, str(error), failed=True) for case in cases]


def remember_speeds(profiling: Profiling) -> None:
    """Store each route's least speed against the baseline."""
    speeds: dict[str, list[Speed]] = {}
    for case in [*profiling.cases, *profiling.other_routes]:
        ratio = profiling.speed(case)
        if ratio and case.route and case.route != BASELINE_ROUTE:
            speed = Speed(ratio, profiling.basis == "measured", case.name)
            speeds.setdefault(case.route, []).append(speed)
    for route, found in speeds.items():
        write_speed(profiling.target, route, min(found, key=lambda speed: speed.ratio))
