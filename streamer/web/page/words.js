// Numbers, times and names as a forecaster reads them. Times are UTC, counted in hours since 1970.

const HOUR_MS = 3_600_000;
const NONE = "–";

export const TARGETS = { visibility: "Visibility", pm25: "PM2.5", dust: "Dust" };

export const FLAGS = {
  no_report: "no current report",
  no_weather: "no weather report",
  no_pollutants: "no pollutant readings",
  borrowed_pollutants: "a neighbour's pollutants",
  no_aod: "no AOD",
  no_neighbours: "no neighbours' reports",
  no_nwp: "no NWP run",
  partial_nwp: "NWP covers only some hours",
  late_nwp: "old NWP run",
  no_member: "a member is missing",
  equal_weights: "weights not yet learnt",
  unscreened: "wet hours not screened",
  late: "issued late",
};

export const hourOf = (time) => Date.parse(time) / HOUR_MS;

const dateOf = (hour) => new Date(hour * HOUR_MS);

export const weekday = (hour) => dateOf(hour).toUTCString().slice(0, 3);
export const clock = (hour) => dateOf(hour).toISOString().slice(11, 16);
export const when = (hour) => `${weekday(hour)} ${clock(hour)}`;
export const dated = (hour) =>
  `${dateOf(hour).toUTCString().slice(5, 16).replace(/^0/, "")} ${clock(hour)} UTC`;
export const tick = (hour) => (hour % 24 ? clock(hour).slice(0, 2) : weekday(hour));

export function duration(seconds) {
  for (const [unit, size] of [
    ["years", 365 * 86_400],
    ["days", 86_400],
    ["h", 3600],
  ]) {
    if (seconds >= 2 * size) return `${Math.round(seconds / size)} ${unit}`;
  }
  return `${Math.floor(Math.max(seconds, 0) / 60)} min`;
}

const numbers = []; // formatters by their digits, since they are slow to make

export function number(value, digits = 3) {
  if (value == null) return NONE;
  numbers[digits] ??= new Intl.NumberFormat("en", { maximumSignificantDigits: digits });
  return numbers[digits].format(value).replace("-", "−");
}

export const percent = (share) => (share == null ? NONE : `${Math.round(share * 100)}%`);

export function signedPercent(share) {
  if (share == null) return NONE;
  return (share >= 0.005 ? "+" : share <= -0.005 ? "−" : "") + percent(Math.abs(share));
}

/** Visibility is rounded down, as in a report, so that 990 m never reads as 1 km. */
export function amount(value, unit) {
  if (value == null) return NONE;
  if (unit === "grade") return `grade ${number(value, 2)}`;
  if (unit !== "m") return `${number(value, value < 100 ? 2 : 4)} ${unit}`;
  return value < 1000 ? `${Math.floor(value / 10) * 10} m` : `${number(Math.floor(value / 100) / 10)} km`;
}

/** Such as "below 1 km". A dust grade is told by the visibility that bounds it. */
export function crossing(worse, threshold, unit) {
  if (unit === "grade") return `${worse} ${(threshold - 1) * 5} km`;
  return `${worse} ${unit === "m" && threshold >= 1000 ? `${threshold / 1000} km` : `${threshold} ${unit}`}`;
}
