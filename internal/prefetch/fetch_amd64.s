#include "textflag.h"

// func firstLines(spans *span, count int)
TEXT ·firstLines(SB), NOSPLIT, $0-16
	MOVQ spans+0(FP), SI
	MOVQ count+8(FP), CX

span:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $16, SI
	DECQ       CX
	JNE        span
	RET

// func allLines(spans *span, count int)
TEXT ·allLines(SB), NOSPLIT, $0-16
	MOVQ spans+0(FP), SI
	MOVQ count+8(FP), CX

span:
	MOVQ (SI), AX
	MOVQ 8(SI), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line
	ADDQ       $16, SI
	DECQ       CX
	JNE        span
	RET
