#include "textflag.h"

// func firstLines(spans *span, count int)
TEXT ·firstLines(SB), NOSPLIT, $0-16
	MOVD spans+0(FP), R0
	MOVD count+8(FP), R1

span:
	MOVD.P 16(R0), R2
	PRFM   (R2), PLDL1KEEP
	SUB    $1, R1
	CBNZ   R1, span
	RET

// func allLines(spans *span, count int)
TEXT ·allLines(SB), NOSPLIT, $0-16
	MOVD spans+0(FP), R0
	MOVD count+8(FP), R1

span:
	LDP.P 16(R0), (R2, R3)
	ADD   R2, R3
	AND   $-64, R2

line:
	PRFM (R2), PLDL1KEEP
	ADD  $64, R2
	CMP  R3, R2
	BLO  line
	SUB  $1, R1
	CBNZ R1, span
	RET
