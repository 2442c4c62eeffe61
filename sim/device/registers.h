/* SPDX-License-Identifier: MIT */
/* The registers of a Van Gogh that are more than storage, as dword offsets into BAR 5. The bases
 * are those that firmware.py puts into the IP discovery table. */
#pragma once

#define REGISTER_COUNT 0x20000

/* NBIO */
#define MM_INDEX 0x0
#define MM_DATA 0x1
#define MM_INDEX_HI 0x6
#define PCIE_INDEX2 0xe
#define PCIE_DATA2 0xf
#define BIOS_SCRATCH_7 0x53
#define RCC_CONFIG_MEMSIZE 0xde3

/* The interrupt handler */
#define OSSSYS(offset) (0x10a0 + (offset))
#define IH_VMID_LUT(vmid) OSSSYS(vmid)
#define IH_RB_CNTL OSSSYS(0x80)
#define IH_RB_BASE OSSSYS(0x81)
#define IH_RB_WPTR OSSSYS(0x84)
#define IH_RB_WPTR_ADDR_HI OSSSYS(0x85)
#define IH_RB_WPTR_ADDR_LO OSSSYS(0x86)

/* The graphics core, with SDMA and the graphics hub */
#define GC0(offset) (0x1260 + (offset))
#define GC1(offset) (0xa000 + (offset))
#define SDMA0_STATUS_REG GC0(0x25)
#define SDMA0_GFX_RB_CNTL GC0(0x80)
#define SDMA0_GFX_RB_BASE GC0(0x81)
#define SDMA0_GFX_RB_RPTR_ADDR_HI GC0(0x88)
#define SDMA0_GFX_RB_RPTR_ADDR_LO GC0(0x89)
#define SDMA0_GFX_DOORBELL_OFFSET GC0(0xab)
#define GB_ADDR_CONFIG GC0(0x13de)
#define GCVM_L2_PROTECTION_FAULT_CNTL GC0(0x15c4)
#define GCVM_L2_PROTECTION_FAULT_STATUS GC0(0x15c8)
#define GCVM_CONTEXT0_CNTL GC0(0x15fc)
#define GCVM_CONTEXT1_CNTL GC0(0x15fd)
#define GCVM_INVALIDATE_ENG_ACK(engine) GC0(0x1631 + (engine))
#define GCVM_CONTEXT_PAGE_TABLE_BASE_ADDR(vmid) GC0(0x1667 + 2 * (vmid))
#define GCVM_CONTEXT0_PAGE_TABLE_START_ADDR GC0(0x1687)
#define GCVM_CONTEXT0_PAGE_TABLE_END_ADDR GC0(0x16a7)
#define GCMC_VM_FB_OFFSET GC0(0x16e7)
#define GCMC_VM_FB_LOCATION_BASE GC0(0x16fc)
#define GCMC_VM_FB_LOCATION_TOP GC0(0x16fd)
#define GCMC_VM_AGP_TOP GC0(0x16fe)
#define GCMC_VM_AGP_BOT GC0(0x16ff)
#define CP_VMID_RESET GC0(0x1e53)
#define CPC_INT_STATUS GC0(0x1e55)
#define CP_MQD_BASE_ADDR GC0(0x1fa9)
#define CP_HQD_ACTIVE GC0(0x1fab)
#define CP_HQD_PQ_BASE GC0(0x1fb1)
#define CP_HQD_PQ_RPTR_REPORT_ADDR GC0(0x1fb4)
#define CP_HQD_PQ_DOORBELL_CONTROL GC0(0x1fb8)
#define CP_HQD_PQ_CONTROL GC0(0x1fba)
#define CP_HQD_DEQUEUE_REQUEST GC0(0x1fc1)
#define RLC_CNTL GC1(0x4c00)
#define RLC_CGCG_CGLS_CTRL GC1(0x4c49)
#define RLC_SPM_MC_CNTL GC1(0x4c71)
#define RLC_SAFE_MODE GC1(0x4ca0)
#define RLC_RLCS_BOOTLOAD_STATUS GC1(0x4e8d)
#define UCONFIG_START 0xc000

/* The mailboxes of the security processor (MP0) and of the power controller (MP1) */
#define MP0_C2PMSG(number) (0x16040 + (number))
#define MP1_C2PMSG(number) (0x16240 + (number))

/* SMUIO */
#define GOLDEN_TSC_COUNT_UPPER 0x16a25
#define GOLDEN_TSC_COUNT_LOWER 0x16a26

/* The multimedia hub */
#define MMVM_INVALIDATE_ENG_SEM(engine) (0x1aa00 + 8 * (engine))
#define MMVM_INVALIDATE_ENG_ACK(engine) (0x1aa02 + 8 * (engine))

/* No real chip has these. A test reaches them through amdgpu_regs in debugfs. */
#define SIM_HANG_PASID 0x1fff0       /* The next job of this PASID hangs its ring. */
#define SIM_COMPUTE_DELAY_MS 0x1fff1 /* Each job on a compute ring takes this much longer. */
#define SIM_TRACE_STATE 0x1fff2      /* Bit 0: the thread trace runs. Bit 1: the counters run. */
