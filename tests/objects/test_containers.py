"""A container has its own file at a path, and perf lists the build id of the host's."""
import os
import shutil
import socket

import pytest

import synth
from images import CHAIN, PID, build, by_id, functions, health, load
from support import PERFDATA, Database, can_record, compile_c, need, perfdata, run

HOSTS = CHAIN.replace("outer", "alien")
PATH, LOADER = "/opt/no-such-folder/prog", "/opt/no-such-folder/ld-linux.so.2"
BUSY = "volatile long sink; void %s(void) { for (long i = 0; i < 2e7; i++) sink += i; } int main(void) { %s(); }"

# Each makes the folder $1, with the file $2 in it as `prog`.
MOUNTS = """
tmpfs() { mkdir $1; mount -t tmpfs none $1; cp $2 $1/prog; }
overlay() { tmpfs $1.all $2; mkdir $1 $1.all/l $1.all/u $1.all/w; mv $1.all/prog $1.all/l
            mount -t overlay none -o lowerdir=$1.all/l,upperdir=$1.all/u,workdir=$1.all/w $1; }
layers() { tmpfs $1.lower $2; tmpfs $1.top $2; mkdir $1 $1.top/u $1.top/w
           mount -t overlay none -o lowerdir=$1.lower,upperdir=$1.top/u,workdir=$1.top/w $1; }
"""


@pytest.mark.parametrize("host, container", [("tmpfs", "tmpfs"), ("overlay", "overlay"), ("layers", "tmpfs")])
def test_real_mounts(tmp_path, host, container):
    """The two files have small inode numbers, which can be equal. `layers` has a device for each layer."""
    need("unshare")
    apart = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-ec"]
    if not can_record("-e", "cpu-clock:u") or run(*apart, f"{MOUNTS} layers probe /bin/sh", cwd=tmp_path,
                                                  status=None).returncode:
        pytest.skip("cannot record, or mount an overlay, here")
    for name in "outside", "inside":
        compile_c(tmp_path / name, BUSY % (name, name))
    run(*apart, f"""{MOUNTS} {host} app outside; {container} guest inside
        record="perf --buildid-dir $PWD/cache record -q -e cpu-clock:u -o"
        $record own.data sh -c app/prog
        $record guest.data unshare --mount sh -c 'mount --bind guest app && app/prog'
        mkdir -p "root$PWD/app"; mount --bind guest "root$PWD/app"
        "$0" import own.data -o own.db; "$0" import guest.data -o guest.db
        "$0" import guest.data -o symfs.db --symfs root""", PERFDATA, cwd=tmp_path)
    perfdata("symbolize", tmp_path / "guest.db", "--buildid-dir", tmp_path / "cache")
    for name, function in ("own", "outside"), ("guest", None), ("symfs", "inside"):
        assert Database(tmp_path / f"{name}.db").value("SELECT function FROM samples WHERE object LIKE '%/prog' "
                                                       "GROUP BY 1 ORDER BY count(*) DESC LIMIT 1") == function


def started(image, loader_inode, path=PATH, **options):
    """A process of the host, then one that runs the image from another device with that loader."""
    recording = synth.Recording(**options)
    recording.mmap(1, 0x1000, 0x1000, "/opt/no-such-folder/init", inode=(8, 1, 5000, 0))
    recording.mmap(1, 0x2000, 0x1000, LOADER, inode=(8, 1, 5001, 0))
    recording.comm(PID, "prog", exec=True)
    image.map(recording, path, inode=(0, 77, 6000, 0))
    recording.mmap(PID, 0x2000, 0x1000, LOADER, inode=(0, 77, loader_inode, 0))
    recording.sample(PID, image["in_inner"])
    return recording


def archived(tmp_path, recording, host):
    """Adds what perf lists and archives, and returns the flags that name the archive."""
    recording.build_id(PATH, host.build_id)
    shutil.copy(host.path, by_id(tmp_path / "archive", host.build_id))
    return "--buildid-dir", tmp_path / "archive"


@pytest.mark.parametrize("sign", ["loader", "size"])
def test_on_another_machine(tmp_path, sign):
    inside = build(tmp_path / "root" / PATH[1:])
    host = build(tmp_path / "host", HOSTS + '__asm__(".text; .fill 9000");' * (sign == "size"))
    recording = started(inside, 6001 if sign == "loader" else 5001)
    archive = archived(tmp_path, recording, host)
    db = load(tmp_path, recording, *archive)
    assert functions(db) == ["?"]
    _, detail, remedy = health(db, "unnamed")
    assert "container" in remedy and host.build_id.hex() not in detail
    for _ in range(2):
        perfdata("symbolize", db.path, *archive)
        assert functions(db) == ["?"]
    assert functions(load(tmp_path, recording, *archive, "--symfs", tmp_path / "root")) == ["outer"]


def test_an_archive_names_a_process_with_the_hosts_loader(tmp_path):
    image = build(tmp_path / "prog")
    recording = started(image, 5001)
    assert functions(load(tmp_path, recording, *archived(tmp_path, recording, image))) == ["outer"]


@pytest.mark.parametrize("has_namesake", [False, True])
def test_a_container_that_outlived_the_recording(tmp_path, has_namesake):
    """perf read the right file through the process, so the host has no such file."""
    inside, path = build(tmp_path / "inside"), tmp_path / "prog"
    if has_namesake:
        build(path, HOSTS)
    recording = started(inside, 6001, path, hostname=socket.gethostname())
    recording.build_id(str(path), inside.build_id)
    shutil.copy(inside.path, by_id(tmp_path / "cache", inside.build_id))
    assert functions(load(tmp_path, recording, "--buildid-dir", tmp_path / "cache")) == ["outer"]


def test_perfs_own_command_on_a_machine_of_the_same_name(tmp_path):
    image = build(tmp_path / "prog")
    recording = synth.Recording(hostname=socket.gethostname())
    recording.comm(PID, "perf-exec")
    recording.comm(PID, "prog", exec=True)
    image.map(recording, inode=(250, 77, image.inode[2] + 1, 0)).sample(PID, image["in_inner"])
    recording.build_id(str(image.path), image.build_id)
    assert functions(load(tmp_path, recording)) == ["outer"]


@pytest.mark.parametrize("time", [0, 5])
@pytest.mark.parametrize("more, expected", [(0, "outer"), (9000, "?")])
def test_without_build_ids_a_file_must_have_the_size_that_was_mapped(tmp_path, time, more, expected):
    ran, here = build(tmp_path / "ran"), build(tmp_path / "prog", CHAIN + f'__asm__(".text; .fill {more}");')
    recording = ran.recording([here["in_inner"]], here.path, inode=(8, 1, 5000, 0), time=time)
    assert functions(load(tmp_path, recording)) == [expected]
