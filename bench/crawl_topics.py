"""How well `instructions` picks pages of the Python 3.11 documentation (Debian's python3.11-doc).

    python -m bench.crawl_topics [--held-out] [--words] [--verbose]

The topics are model-labelled: a page is on topic if its path matches the topic's regex. Each crawl starts at
the home page with `limit` 20 and `max_depth` 3. The held-out topics played no part in tuning.
"""

import argparse
import re
from statistics import mean

from tests.support.server import Server
from tests.support.site import PYTHON_DOCS, Site

LIMIT = 20
TUNED = {
    "only asyncio pages": r"library/asyncio",
    "Find all pages about parsing and writing XML": r"library/(xml|pyexpat|markup)",
    "sending and parsing email": r"library/(email|smtp|imaplib|poplib|mailbox)",
    "graphical user interfaces with Tkinter": r"library/(tk|dialog|idle|turtle)|faq/gui",
    "data compression and archives": r"library/(archiving|zlib|gzip|bz2|lzma|zip|tarfile|shutil)",
    "release notes: what is new in each version": r"whatsnew/",
    "logging": r"logging|syslog",
    "unit testing and mocking": r"library/(unittest|doctest|test|development)",
    "HTTP clients and servers": r"library/(http|urllib|wsgiref|cgi|xmlrpc|internet|socketserver)|urllib2",
    "threads, processes and parallel execution": (
        r"library/(_?thread|multiproc|concurren|subprocess|queue|sched|contextvars|asyncio-(subprocess|sync))"
    ),
    "working with dates, times and time zones": r"/(datetime|time|calendar|zoneinfo)\.",
    "I want the pages on debugging and profiling": (
        r"library/(debug|bdb|pdb|faulthandler|profile|timeit|trace|devmode|audit_events|cgitb)|instrumentation"
    ),
    "cryptography, hashing and TLS": r"library/(crypt|hashlib|hmac|secrets|ssl)",
    "packaging, distributing and installing modules": (
        r"^(distutils|distributing|install)|venv"
        r"|library/(distribution|distutils|ensurepip|zipapp|importlib.meta)"
    ),
    "writing extension modules in C": r"^(extending|c-api)/|faq/extending|howto/(clinic|cporting|isolating)",
    "mathematics, numbers and statistics": (
        r"library/(numeric|numbers|c?math|decimal|fractions|random|statistics)|floatingpoint"
        r"|c-api/(number|float|complex|long)"
    ),
    "the import system": r"import|/(modules|pkgutil|modulefinder|runpy|imp\.|sys_path_init)",
    "using Python on Windows": r"windows|library/(winreg|winsound|msvcrt|msilib)",
    "reading and writing audio and sound files": (
        r"library/(wave|aifc|sunau|audioop|sndhdr|ossaudiodev|winsound|chunk|mm\.)"
    ),
    "files and directories": (
        r"library/(filesys|pathlib|os\.|fileinput|stat\.|filecmp|tempfile|glob|fnmatch|linecache|shutil|io\.)"
        r"|c-api/file|inputoutput"
    ),
    "regular expressions": r"library/re\.|howto/regex",
    "Get the pages on object serialization and persistence": (
        r"library/(persistence|pickle|copyreg|shelve|marshal|dbm|sqlite3|json|plistlib)|c-api/marshal"
    ),
    "low-level networking with sockets": (
        r"library/(socket|ssl|select|ipc|asyncore|asynchat|asyncio-(stream|protocol))|howto/sockets"
    ),
    "type hints and annotations": r"library/typing|howto/annotations|c-api/typehints",
    "Python's memory management and garbage collection": (
        r"library/(gc|tracemalloc|weakref)|c-api/(memory\.|gcsupport|allocation|refcounting|weakref)"
    ),
    "parsing command-line arguments": r"argparse|optparse|getopt|using/cmdline",
    "Unicode, text encodings and internationalization": (
        r"unicode|codec|library/(stringprep|i18n|gettext|locale|email.charset)"
    ),
    "the tutorial": r"^tutorial/",
    "terminal programming with curses": r"curses|library/(termios|tty|pty)",
    "frequently asked questions": r"^faq/",
    "Find pages about Unix-specific services": (
        r"library/(unix|posix|pwd|grp|termios|tty|pty|fcntl|resource|syslog|spwd|nis|crypt\.|pipes)|using/unix"
    ),
    "functional programming, iterators and generators": (
        r"functional|itertools|functools|operator|c-api/(iter|gen)"
    ),
    "the abstract syntax tree, tokens and bytecode": (
        r"library/(language|ast|symtable|token|keyword|dis\.|py_compile|compileall)"
        r"|lexical|grammar|c-api/code\."
    ),
    "exceptions and error handling": r"exceptions|errors?\.|errno|traceback|warnings|faulthandler|cgitb",
    "URL parsing and fetching": r"urllib|http\.client",
    "enumerations": r"enum",
    "CSV, JSON, TOML and configuration file formats": (
        r"library/(fileformats|csv|json|toml|configparser|netrc|plist)"
    ),
    "only the language reference": r"^reference/",
    "virtual environments and pip": r"venv|ensurepip|^installing/",
    "string formatting and text processing": (
        r"library/(text|string|re\.|difflib|unicodedata|readline|stdtypes|pprint)"
        r"|inputoutput|howto/(regex|unicode)"
    ),
    "I need the how-to guides": r"^howto/",
}
HELD_OUT = {
    "Find everything about SQL databases": r"sqlite3|dbm",
    "sorting, heaps and binary search": r"sorting|heapq|bisect|graphlib",
    "parsing HTML": r"library/(html|markup)",
    "embedding the interpreter in another application": r"extending|c-api/(init|veryhigh|intro)|custominterp",
    "classes and object-oriented programming": (
        r"tutorial/classes|datamodel|descriptor|library/(abc|dataclasses|types|collections\.abc|numbers|pyclbr)"
    ),
    "FTP, SMTP, IMAP and other internet protocols": (
        r"library/(internet|ftplib|smtp|imaplib|poplib|nntplib|telnetlib|http|urllib|xmlrpc)"
        r"|socketserver|wsgi|ipaddress"
    ),
    "container data structures": (
        r"datastructures|library/(datatypes|collections|heapq|array|queue|stdtypes|bisect)"
        r"|c-api/(list|dict|set|tuple|concrete|sequence|mapping)"
    ),
    "random numbers": r"random|secrets|uuid",
    "base64 and other binary encodings": (
        r"library/(base64|binascii|quopri|uu\.|binary|codecs|struct|xdrlib|netdata|email.enc)"
    ),
    "pages about the distutils setup script and building packages": r"distutils|^install/|distributing",
    "running shell commands and child processes": (
        r"subprocess|multiprocessing\.|shlex|pipes|library/(os|pty)\."
    ),
    "Show me everything on ZIP files": r"zip|archiving|shutil",
    "the asyncio event loop and its policies": r"library/asyncio",
    "MIME messages and attachments": r"library/(email|mimetypes|mailbox|mailcap|quopri|netdata)",
    "measuring performance and timing code": r"library/(timeit|profile|trace|time\.|debug)|instrumentation",
    "floating-point arithmetic and decimals": (
        r"floatingpoint|library/(decimal|fractions|c?math|numbers|numeric)|c-api/(float|complex|number)"
    ),
    "web cookies": r"cookie",
    "locks, semaphores and synchronization": (
        r"library/(asyncio-sync|_?thread|multiprocessing|queue|concurren)"
    ),
    "the DOM and SAX interfaces": r"library/(xml|pyexpat|markup)",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--words", action="store_true", help="with RERANK=off")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    everything = [str(file.relative_to(PYTHON_DOCS)) for file in PYTHON_DOCS.rglob("*.html")]
    precisions, recalls = [], []
    with Site(folder=PYTHON_DOCS) as site, Server(rerank="off" if options.words else "auto") as server:
        for topic, pattern in (HELD_OUT if options.held_out else TUNED).items():
            response = server.ask(
                "/map", url=site.url(), instructions=topic, limit=LIMIT, max_depth=3, allow_external=False
            )
            found = [url.removeprefix(site.url()) for url in response["results"]]
            wrong = [path for path in found if not re.search(pattern, path)]
            there = [path for path in everything if re.search(pattern, path)]
            right, seconds = len(found) - len(wrong), response["response_time"]
            precisions.append(right / len(found) if found else 0)
            recalls.append(right / min(LIMIT, len(there)))
            print(f"{right:2} of {len(found):2} ({len(there):2} exist) {seconds:5.1f} s  {topic}")
            if options.verbose:
                print("    wrong:", *wrong, "\n    missed:", *sorted(set(there) - set(found))[:12])
    print(
        f"on topic: {mean(precisions):.0%}; found, of those that the limit has room for: {mean(recalls):.0%}"
    )


if __name__ == "__main__":
    main()
