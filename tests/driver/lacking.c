// What icuda requires of a driver, and no played machine does. cuda.h would refuse these types.
enum { NOT_SUPPORTED = 801 };

#define LACKING(name)                                                                              \
    int name(void) {                                                                               \
        return NOT_SUPPORTED;                                                                      \
    }

LACKING(cuMemcpyPeerAsync)
LACKING(cuOccupancyMaxPotentialClusterSize)
LACKING(cuOccupancyMaxActiveClusters)
LACKING(cuGraphAddKernelNode)
LACKING(cuGraphKernelNodeGetParams)
LACKING(cuGraphKernelNodeSetParams)
LACKING(cuGraphExecKernelNodeSetParams)
LACKING(cuGraphLaunch)
LACKING(cuLaunchKernelEx)
