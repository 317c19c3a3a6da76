// Drives an unpacked iCEBreaker bitstream through its pins. It knows the oscillator's frequency and the
// baud rate, and nothing of the clock inside: that follows from the PLL's settings in the bitstream.
`timescale 1ns / 1ps

module SB_PLL40_PAD (
    input PACKAGEPIN, EXTFEEDBACK, BYPASS, RESETB, LATCHINPUTVALUE, SDI, SCLK,
    input [7:0] DYNAMICDELAY,
    output PLLOUTCORE, SDO,
    output reg PLLOUTGLOBAL = 0,
    output reg LOCK = 0
);
    parameter FEEDBACK_PATH = "", DELAY_ADJUSTMENT_MODE_FEEDBACK = "", DELAY_ADJUSTMENT_MODE_RELATIVE = "";
    parameter PLLOUT_SELECT = "", SHIFTREG_DIV_MODE = 0, FDA_FEEDBACK = 0, FDA_RELATIVE = 0;
    parameter DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0, ENABLE_ICEGATE = 0, TEST_MODE = 0;
    localparam real MHZ = 12.0 * (DIVF + 1) / (DIVR + 1) / (1 << DIVQ);
    always #(500 / MHZ) PLLOUTGLOBAL = !PLLOUTGLOBAL && RESETB && !BYPASS;
    initial begin
        $display("pll %f", MHZ);
        #1000 LOCK = FEEDBACK_PATH == "SIMPLE";
    end
endmodule

module bench;
    parameter BAUD = 0, BYTES = 0;
    localparam real BIT = 1e9 / BAUD;
    reg [7:0] request[0:BYTES-1], heard;
    reg rx = 1;
    wire tx, led_n;
    integer i, sent, bit_number;
    chip chip (.clk12_0__io(1'b0), .uart_0__rx__io(rx), .uart_0__tx__io(tx), .led_g_0__io(led_n));

    initial begin
        $readmemh("request.hex", request);
        #2000 $display("led %b", !led_n);
        wait (led_n === 0) $display("led 1");
        for (sent = 0; sent < BYTES; sent = sent + 1)
            for (i = 0; i < 10; i = i + 1) begin
                rx = {1'b1, request[sent], 1'b0} >> i;
                #BIT;
            end
    end

    initial #2000 forever begin
        @(negedge tx) #(BIT / 2);
        for (bit_number = 0; bit_number < 8; bit_number = bit_number + 1) #BIT heard[bit_number] = tx;
        #BIT $display("byte %h", heard);
        if (heard == 8'hfe) $finish;
    end

    initial #10_000_000 $finish;
endmodule
