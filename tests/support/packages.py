"""Installs a transport as pip would, since a build needs a package registry."""

import tomllib


def install(site, module, source, **transports):
    folder = site.top / "packages"
    (info := folder / f"{module}-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
    points = "".join(f"{name} = {target}\n" for name, target in transports.items())
    (info / "entry_points.txt").write_text(f"[control_room.transports]\n{points}")
    (folder / f"{module}.py").write_text(source)
    site.env["PYTHONPATH"] += f":{folder}"
    return folder


def transports_of(pyproject):
    return tomllib.loads(pyproject)["project"]["entry-points"]["control_room.transports"]
