// Each function runs its body `rdi` times. `rsi` is a 64-byte aligned buffer, and `rdx` a mask for offsets into it.

.macro begin name, skip=0
  .globl \name
  .p2align 6
\name:
  xor %ecx, %ecx
  kxnorw %k0, %k0, %k1
  kshiftrw $12, %k1, %k2
  vpxor %xmm15, %xmm15, %xmm15
  jmp 1f
  .p2align 6
  .skip \skip
1:
.endm

.macro end
  dec %rdi
  jnz 1b
  ret
.endm

.macro repeat name, count, first, second=""
  begin \name
  .rept \count
    \first
    \second
  .endr
  end
.endm

.text
.globl _start
_start:
repeat empty, 0, nop
begin straddling, 61
end
repeat nops, 59, nop
repeat multiplies, 4, "imul %rax, %rax"
repeat independent_multiplies, 4, "imul $3, %rcx, %rax"
repeat zeroed_multiplies, 4, "xor %eax, %eax", "imul %rax, %rax"
repeat moved_multiplies, 4, "imul %rax, %rax", "mov %rax, %r8; mov %r8, %rax"
repeat fused_pairs, 11, "cmp %rcx, %rdi", "je 1b"
repeat multiplies_among_adds, 4, "imul $3, %rcx, %rax", "lea 1(%rcx), %r8; lea 1(%rcx), %r9"
repeat half_products, 8, "vmulps %ymm1, %ymm2, %ymm0"
repeat full_products, 8, "vmulps %zmm1, %zmm2, %zmm0"
repeat divisions, 4, "vdivpd %ymm1, %ymm2, %ymm0"
repeat gathers, 2, "kxnorw %k0, %k0, %k1; vpxor %xmm0, %xmm0, %xmm0", "vgatherdps (%rsi,%zmm15,4), %zmm0{%k1}"
repeat aligned_loads, 8, "vmovups 32(%rsi), %ymm0"
repeat split_loads, 8, "vmovups 48(%rsi), %ymm0"
repeat forwarded, 1, "vmovups %ymm0, (%rsi)", "vmovups (%rsi), %ymm0"
repeat forwarded_part, 1, "vmovups %ymm0, (%rsi)", "vmovups 16(%rsi), %xmm0"
repeat wider_than_the_store, 1, "vmovups %xmm0, (%rsi)", "vmovups (%rsi), %ymm0"
repeat across_the_store, 1, "vmovups %ymm0, 64(%rsi)", "vmovups 48(%rsi), %ymm0"
repeat masked_load, 1, "vmovups %ymm0, (%rsi)", "vmovups (%rsi), %ymm0{%k1}{z}"
repeat masked_round_trip, 1, "vmovups %ymm0, (%rsi){%k1}", "vmovups (%rsi), %ymm0{%k1}{z}"
repeat masked_apart, 1, "vmovups %ymm0, (%rsi){%k1}", "vmovups 32(%rsi), %ymm0{%k1}{z}"
repeat masked_neighbours, 1, "vmovups %ymm0, (%rsi){%k2}", "vmovups 16(%rsi), %ymm0{%k2}{z}"
repeat masked_near_a_page, 1, "vmovups 8176(%rsi), %ymm0{%k2}{z}"
repeat masked_near_a_used_page, 1, "vmovups 4080(%rsi), %ymm0{%k2}{z}"
repeat jumps, 7, "jmp 2f; int3; 2:"
repeat sums, 12, "vpaddd %ymm1, %ymm2, %ymm0"
repeat update, 1, "vmovups %zmm0, (%rsi,%rcx)", "add $64, %rcx; and %rdx, %rcx"
repeat counter_in_memory, 1, "incl (%rsi)"
repeat root_and_stores, 1, "vsqrtsd %xmm1, %xmm1, %xmm0", "mov %rcx, (%rsi); mov %rcx, 8(%rsi); mov (%rsi,%rcx), %rax"
repeat stream, 1, "vmovups (%rsi,%rcx), %zmm0", "add $64, %rcx; and %rdx, %rcx"
repeat stores_together, 4, "mov %ecx, (%rsi)", "mov %ecx, 4(%rsi)"
repeat stores_apart, 4, "mov %ecx, (%rsi)", "mov %ecx, 32(%rsi)"
repeat bytes_together, 4, "mov %cl, (%rsi)", "mov %cl, 1(%rsi)"
repeat byte_and_word_apart, 4, "mov %cl, (%rsi)", "mov %ecx, 32(%rsi)"
repeat store_across_pages, 1, "mov %ecx, 4094(%rsi)"
repeat float_sums, 4, "vaddps %xmm1, %xmm0, %xmm0"
repeat float_and_integer_sums, 2, "vaddps %xmm1, %xmm0, %xmm0", "vpaddd %xmm1, %xmm0, %xmm0"
repeat sse_after_avx, 1, "vpaddd %ymm1, %ymm1, %ymm2", "paddd %xmm1, %xmm0"
repeat sse_after_narrowing, 1, "vpaddd %ymm1, %ymm1, %ymm2; vpaddd %xmm1, %xmm1, %xmm2", "paddd %xmm1, %xmm0"
repeat sse_after_clearing, 1, "vpaddd %ymm1, %ymm1, %ymm2; vzeroupper", "paddd %xmm1, %xmm0"
repeat insertions, 8, "vpinsrd $1, %ecx, %xmm1, %xmm0"
repeat short_divisions, 2, "mov $7, %ecx; mov $100, %eax; cwtd", "idiv %cx"

// Reads line after line, each load waiting for the last. Each of the two loads takes steps of 1 and 3 lines by turns.
begin stream_by_turns
  test $2, %dil
  jz 2f
  add (%rsi,%rcx), %rcx
  jmp 3f
2:
  add (%rsi,%rcx), %rcx
3:
  add $64, %rcx
  and %rdx, %rcx
end

// Visits the lines in an order that no prefetcher follows, each load waiting for the last.
begin chase
  mov (%rsi,%rcx), %rax
  lea 64(%rcx,%rcx,4), %rcx
  and %rdx, %rcx
  add %rax, %rcx
end

// A long chain for each iteration, which overlaps the next only if there is room for both.
begin separate_chains
  vxorps %xmm0, %xmm0, %xmm0
  .rept 24
    vaddss %xmm1, %xmm0, %xmm0
  .endr
end

// An inner loop of `rdx` iterations.
begin nested
  mov %rdx, %rcx
2:
  dec %rcx
  jnz 2b
end

// A branch on the top bit of a random sequence.
begin coin
  imul $1664525, %ecx, %ecx
  add $1013904223, %ecx
  js 2f
  nop
2:
end
