/* Checks a signature as a boot loader would, and then sees that it fails for another message. */
#include "ecc.h"
#include "signed.h" /* public_key, hash and signature, from run.py */

#define CONSOLE ((volatile uint32_t *)0x10000000)

static void print(const char *text) {
    while (*text) CONSOLE[0] = *text++;
}

/* PicoRV32's `waitirq`. It also wakes for a masked interrupt, so no handler is needed. */
static void sleep_until_interrupt(void *context) {
    (void)context;
    __asm__ volatile(".insn r 0x0b, 4, 4, x0, x0, x0");
}

static const ecc_device core = {.base = 0x20000000, .wait = sleep_until_interrupt};

static ecc_status check(const char *what) {
    ecc_status status = ecc_verify(&core, &public_key, hash, sizeof hash, &signature);
    print(what);
    print(status == ECC_OK ? ": valid\n" : status == ECC_INVALID ? ": invalid\n" : ": error\n");
    return status;
}

static int run(void) {
    if (ecc_init(&core) != ECC_OK || check("signed message") != ECC_OK) return 1;
    hash[0] ^= 0x80;
    return check("altered message") != ECC_INVALID;
}

/* The CPU starts here, and has set the stack pointer itself. */
__attribute__((section(".start"))) void _start(void) {
    CONSOLE[1] = run();
    for (;;) {}
}
