"""Drives Python's WebHDFS clients against an empty file system: webhdfs_clients.py hdfs|fsspec HOST:PORT.

It works in the current directory, and leaves /from-python for the caller to check.
"""

import random
import sys
import unittest
from pathlib import Path

import fsspec
import hdfs

DATA = random.Random(1).randbytes(9 << 20)  # more than two of fsspec's buffers
check = unittest.TestCase()


def try_hdfs(address: str) -> None:
    client = hdfs.InsecureClient(f"http://{address}", root="/")
    files = {"big": DATA, "empty": b"", "inner/a b+c=d;é": b"odd"}
    Path("tree/inner").mkdir(parents=True)
    for name, data in files.items():
        Path("tree", name).write_bytes(data)
    client.upload("/tree", "tree", n_threads=3)
    client.download("/tree", "copy", n_threads=3)
    for name, data in files.items():
        check.assertTrue(Path("copy", name).read_bytes() == data, name)
    check.assertEqual(client.list("/tree"), ["big", "empty", "inner"])
    check.assertEqual(client.content("/tree")["length"], len(DATA) + 3)
    check.assertEqual(client.checksum("/tree/big")["algorithm"], "MD5-of-0MD5-of-512CRC32C")
    with client.read("/tree/big", offset=1000, length=50) as reader:
        check.assertEqual(reader.read(), DATA[1000:1050])

    with client.write("/draft", permission="600") as writer:
        writer.write(b"hello, ")
    client.write("/draft", b"world", append=True)
    client.rename("/draft", "/from-python")
    check.assertIsNone(client.status("/draft", strict=False))
    with check.assertRaises(hdfs.HdfsError) as refusal:
        client.write("/from-python", DATA)
    check.assertEqual(refusal.exception.exception, "FileAlreadyExistsException")
    with check.assertRaises(hdfs.HdfsError) as refusal:
        hdfs.InsecureClient(f"http://{address}", user="bob").delete("/from-python")
    check.assertEqual(refusal.exception.exception, "AccessControlException")
    check.assertTrue(client.delete("/tree", recursive=True))
    check.assertFalse(client.delete("/tree"))


def try_fsspec(address: str) -> None:
    fs, _ = fsspec.url_to_fs(f"webhdfs://{address}")
    with fs.open("/tree/big", "wb") as file:
        for start in range(0, len(DATA), 1 << 20):
            file.write(DATA[start : start + (1 << 20)])
    fs.copy("/tree/big", "/tree/a b+é")
    check.assertTrue(fs.cat_file("/tree/a b+é") == DATA)
    check.assertEqual(fs.cat_file("/tree/big", start=5 << 20, end=(5 << 20) + 9), DATA[5 << 20 :][:9])
    check.assertEqual(fs.glob("/tree/*"), ["/tree/a b+é", "/tree/big"])
    check.assertEqual(fs.du("/tree"), 2 * len(DATA))

    fs.pipe_file("/draft", b"hello, world")
    fs.chmod("/draft", "600")
    fs.mv("/draft", "/from-python")
    with check.assertRaises(FileNotFoundError):
        fs.info("/draft")
    with check.assertRaises(PermissionError):
        fsspec.url_to_fs(f"webhdfs://bob@{address}")[0].cat_file("/from-python")
    fs.rm("/tree", recursive=True)

    # A name that is not UTF-8 is listed in a form that leads back to its file.
    fs.session.put(f"{fs.url}/latin/caf%E9?op=CREATE", data=b"coffee").raise_for_status()
    check.assertEqual([fs.cat_file(name) for name in fs.ls("/latin")], [b"coffee"])
    fs.rm("/latin", recursive=True)


if __name__ == "__main__":
    {"hdfs": try_hdfs, "fsspec": try_fsspec}[sys.argv[1]](sys.argv[2])
