// A PicoRV32, its memory, a console and the exported core on one Wishbone bus, with a clock to simulate it.
//   0x0000_0000  16 KiB of memory, loaded from firmware.hex
//   0x1000_0000  write a character; at the next word, write the exit status
//   0x2000_0000  the core
`timescale 1ns / 1ps
module soc;
    reg clk = 0, rst = 1;
    always #5 clk = !clk;
    initial #100 rst = 0;
    integer cycles = 0;

    wire [31:0] adr, dat_w, ecc_dat_r;
    wire [3:0] sel;
    wire cyc, stb, we, ecc_ack, ecc_irq, trap;
    wire at_ecc = adr[31:28] == 2, at_console = adr[31:28] == 1;
    reg [31:0] memory[0:4095], memory_dat_r;
    reg ack = 0;

    // The core's interrupt is a level, on line 3.
    picorv32_wb #(.ENABLE_IRQ(1), .LATCHED_IRQ(~32'h8), .STACKADDR(32'h4000)) cpu (
        .wb_clk_i(clk), .wb_rst_i(rst), .trap(trap), .irq({28'b0, ecc_irq, 3'b0}),
        .wbm_adr_o(adr), .wbm_dat_o(dat_w), .wbm_sel_o(sel), .wbm_we_o(we), .wbm_cyc_o(cyc), .wbm_stb_o(stb),
        .wbm_dat_i(at_ecc ? ecc_dat_r : memory_dat_r), .wbm_ack_i(ack || ecc_ack)
    );

    ecc ecc (
        .clk(clk), .rst(rst), .irq(ecc_irq),
        .wb__adr(adr[4:2]), .wb__dat_w(dat_w), .wb__dat_r(ecc_dat_r), .wb__sel(sel), .wb__we(we),
        .wb__cyc(cyc && at_ecc), .wb__stb(stb), .wb__ack(ecc_ack)
    );

    initial $readmemh("firmware.hex", memory);
    wire access = cyc && stb && !at_ecc && !ack;
    integer lane;
    always @(posedge clk) begin
        ack <= access;
        memory_dat_r <= memory[adr[13:2]];
        if (access && we && !at_console)
            for (lane = 0; lane < 4; lane = lane + 1)
                if (sel[lane]) memory[adr[13:2]][8 * lane +: 8] <= dat_w[8 * lane +: 8];
        if (access && we && at_console) begin
            if (!adr[2]) $write("%c", dat_w[7:0]);
            else if (dat_w == 0) $finish;
            else $fatal(1, "The firmware failed");
        end
        cycles <= cycles + 1;
        if (cycles == 10_000_000) $fatal(1, "The firmware did not finish");
        if (trap && !rst) $fatal(1, "The CPU trapped");
    end
endmodule
