from binaudit.checks.lists.built_in import LISTS

SUBJECTS = LISTS
