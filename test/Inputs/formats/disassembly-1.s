; kiln disassembly, version 1. 'kiln compile' and 'kiln patch' take it back.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
	.amdhsa_code_object_version 6

	.section .text,"ax",@progbits

; Kernel stored
	.p2align 8
	.globl stored
	.type stored,@function
stored:
	s_getpc_b64 s[0:1]
.Lpc0_0:
	s_add_u32 s0, s0, answer@rel32@lo-.Lpc0_0
	s_addc_u32 s1, s1, answer@rel32@hi-.Lpc0_0
	s_cbranch_execz .LBB0_0
	v_mov_b32_e32 v3, 0
	s_call_b64 s[30:31], helper
.LBB0_0:
	s_endpgm
	.size stored, .-stored

; Function helper
	.p2align 2
	.type helper,@function
helper:
	v_mov_b32_e32 v2, 0
	s_setpc_b64 s[30:31]
	.size helper, .-helper

	.section .rodata,"a",@progbits
	.p2align 6

	.amdhsa_kernel stored
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 32
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 0
		.amdhsa_user_sgpr_count 0
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 0
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel

	.p2align 6
	.type answer,@object
answer:
	.long 0x0000002a
	.size answer, .-answer

	.amdgpu_metadata
---
amdhsa.kernels:
  - .group_segment_fixed_size: 0
    .kernarg_segment_align: 4
    .kernarg_segment_size: 0
    .max_flat_workgroup_size: 64
    .name:           stored
    .private_segment_fixed_size: 0
    .sgpr_count:     34
    .symbol:         stored.kd
    .vgpr_count:     1
    .wavefront_size: 32
amdhsa.version:
  - 1
  - 2
...
	.end_amdgpu_metadata

; For kiln: what it takes to build the original bytes again.
	.section .kiln.origin,"e"
	.asciz "kiln disassembly 1"
	.asciz "section 0x1000 .rodata"
	.asciz "section 0x5000 .text"
	.asciz "section 0x71c8 .dynamic"
	.asciz "function 3 0 32 helper"
	.asciz "kernel 0x11d0e982 2 stored"
	.asciz "bits 48 0x80 stored"
