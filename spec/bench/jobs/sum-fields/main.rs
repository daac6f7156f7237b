// The job of sum_fields.lua, on the records of linux-perf-data in time order.
use linux_perf_data::linux_perf_event_reader::EventRecord;
use linux_perf_data::{PerfFileReader, PerfFileRecord};
use std::{env, error::Error, fs::File, io::BufReader};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: sum-fields FILE")?;
    let mut reader = PerfFileReader::parse_file(BufReader::new(File::open(path)?))?;
    let (mut samples, mut tids, mut cpus) = (0u64, 0u64, 0u64);
    let (mut first_ns, mut elapsed_ns) = (None, 0);
    while let Some(next) = reader.record_iter.next_record(&mut reader.perf_file)? {
        if let PerfFileRecord::EventRecord { record, .. } = next {
            if let EventRecord::Sample(sample) = record.parse()? {
                let time_ns = sample.timestamp.unwrap_or(0);
                samples += 1;
                tids += sample.tid.unwrap_or(0) as u64;
                cpus += sample.cpu.unwrap_or(0) as u64;
                elapsed_ns = time_ns - *first_ns.get_or_insert(time_ns);
            }
        }
    }
    println!("{} {} {} {}", samples, tids, cpus, elapsed_ns);
    Ok(())
}
