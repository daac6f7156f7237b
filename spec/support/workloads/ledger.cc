// C++ with namespaces, templates, virtual calls and much inlining.
#include "spin.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace bank {

struct Report {
    virtual ~Report() = default;
    virtual long total() = 0;
};

template <typename Key> class Ledger : public Report {
    std::map<Key, long> balances;

  public:
    NOINLINE void post(const Key &key, long amount) {
        balances[key] += amount;
    }

    NOINLINE long total() override {
        std::vector<long> amounts;
        for (const auto &entry : balances) amounts.push_back(entry.second);
        std::sort(amounts.begin(), amounts.end(), [](long a, long b) { return a % 97 < b % 97; });
        return amounts.back();
    }
};

} // namespace bank

int main() {
    bank::Ledger<std::string> ledger;
    bank::Report *volatile report = &ledger;
    long sum = 0;
    for (budget time = budget_of(100); budget_lasts(&time);) {
        for (long entry = 0; entry < 2000; entry++)
            ledger.post(std::to_string(entry * 7919), entry);
        sum += report->total();
    }
    return sum == 0;
}
