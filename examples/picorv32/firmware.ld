SECTIONS {
    . = 0;
    .image : { KEEP(*(.start)) *(.text* .rodata* .srodata* .data* .sdata* .sbss* .bss*) }
    /DISCARD/ : { *(.eh_frame*) }
}
