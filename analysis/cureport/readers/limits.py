"""How much a data file may hold. Each limit is well above real use."""

FILE_BYTES = 4 * 2**30  # of a file that is held in memory, once unpacked
XML_BYTES = 64 * 2**30  # of NAACCR XML, which is streamed, as it lies on disk
WORKBOOK_BYTES = 200 * 2**20  # a workbook is compressed, and costs far more than its size to open
R_BYTES = 500 * 2**20  # once unpacked: R's strings cost twenty times their size to read
RECORDS = 20_000_000
LEVELS = 1000  # of a text variable as read, before any recoding
AREAS = 5000
