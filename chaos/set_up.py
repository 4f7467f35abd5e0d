"""Makes the tables and the accounts of a chaos run, and declares the remote workers' job types."""

from database import execute, transaction
from ledger import open_accounts

from chaos import callbacks
from chaos.bank import OPENING, STATEMENTS
from inturn._cli.main import cli

open_accounts(OPENING)
with transaction() as db:
    execute(db, callbacks.TABLE)
for job_type in STATEMENTS:
    cli(["declare", job_type, "--object", "account:{of}"], standalone_mode=False)
