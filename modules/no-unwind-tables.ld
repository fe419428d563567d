/* A release aborts on a panic and takes no backtrace, so nothing reads these tables.
   They are an eighth of the program. */
SECTIONS { /DISCARD/ : { *(.eh_frame) *(.gcc_except_table .gcc_except_table.*) } } INSERT AFTER .text;
