"""The migrations in order. A released one is never edited."""

from inturn._stores.migrate import Migration, all_of_format_2, released_script
from inturn._stores.sqlite.migrations.format_2 import ADDITIONS, CLEAN_UP, LENIENT_FENCE

_FORMAT_1 = (
    1,
    29,
    31,
    33,
    35,
    41,
    48,
    61,
    63,
    73,
    75,
    77,
    84,
    91,
    96,
    101,
    103,
    110,
    119,
    121,
    130,
    139,
)

MIGRATIONS: tuple[Migration, ...] = (
    released_script(__name__, "0001.sql", first_lines=_FORMAT_1),
    all_of_format_2(ADDITIONS, LENIENT_FENCE, CLEAN_UP),
)
