// Preloaded into a command, it prints what the process used as its last line.
process.on("exit", () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  console.log(JSON.stringify({ cpuSeconds, peakBytes: maxRSS * 1024 }));
});
