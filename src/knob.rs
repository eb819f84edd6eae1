use std::sync::Mutex;
pub fn k(name: &str, default: f32) -> f32 {
    std::env::var(format!("K_{name}")).ok().map_or(default, |v| v.parse().unwrap())
}
pub fn w(name: &str, n: usize, fallback: &[(usize, f32)]) -> Vec<f32> {
    match std::env::var(format!("K_{name}")) {
        Ok(v) => v.split(',').map(|x| x.parse().unwrap()).collect(),
        Err(_) => {
            let mut w = vec![0.0; n];
            fallback.iter().for_each(|&(i, v)| w[i] = v);
            w
        }
    }
}
pub static TRUTH: Mutex<Vec<usize>> = Mutex::new(Vec::new());
pub static LOG: Mutex<Vec<f32>> = Mutex::new(Vec::new());
pub fn truths(of: &[usize], m: usize, k: usize) -> Option<Vec<usize>> {
    let t = TRUTH.lock().unwrap();
    if t.len() != of.len() {
        return None;
    }
    let mut c = vec![vec![0.0f32; k + 1]; m];
    for (&j, &y) in of.iter().zip(t.iter()) {
        c[j][y.min(k)] += 1.0;
    }
    Some(c.iter().map(|c| crate::math::vector::argmax(c)).collect())
}
pub fn log(kind: f32, weight: f32, rows: Vec<(bool, Vec<f32>)>) {
    if rows.is_empty() {
        return;
    }
    let mut l = LOG.lock().unwrap();
    l.extend([kind, weight, rows.len() as f32, rows[0].1.len() as f32]);
    for (y, f) in rows {
        l.push(f32::from(y));
        l.extend(f);
    }
}
