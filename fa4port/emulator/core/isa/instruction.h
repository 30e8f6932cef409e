// A decoded instruction, and the table that gives each opcode its meaning.
#pragma once

#include "isa/numbers.h"

namespace emulator {

struct Wave;
struct Instruction;

enum class Select : u8 { Whole, Byte0, Byte1, Byte2, Byte3, LowHalf, HighHalf };

// Operand and Fields are written by encoding.py.
struct Operand {
  enum class Kind : u8 { None, Vector, Scalar, Integer, Float, Literal };

  Kind kind;
  u8 count;  // of registers
  Select select;
  bool negate, absolute, sign_extend;
  u16 first;  // register; AGPRs follow the 256 VGPRs
  u32 word;   // a constant, as a 32-bit operand
  u64 wide;   // and as a 64-bit one

  explicit operator bool() const { return kind != Kind::None; }
  bool is_vector() const { return kind == Kind::Vector; }
};

struct Fields {
  enum class Form : u8 { Plain, Dpp, Sdwa };
  enum class UnusedBits : u8 { Zero, SignExtend, Preserve };
  static constexpr int kSlots = 6;

  Operand operands[kSlots];  // results first
  u64 enabled_lanes;         // DPP's row and bank masks
  i32 offset;                // or a scalar instruction's immediate, or bitop3's table
  u32 second_offset;
  u8 operand_count, result_count, size;
  Form form;
  UnusedBits unused_bits;
  u8 output_scale, op_sel, op_sel_hi, neg_lo, neg_hi, cbsz, abid, blgp;
  bool clamp, bound_ctrl, offen, idxen, gds;
  bool coherent;  // meant to be seen across workgroups
  bool polls;     // an LDS read in a spin loop
};
static_assert(sizeof(Operand) == 24 && sizeof(Fields) == 184);

// The operand slots of memory instructions.
enum Slot { kResult, kAddress, kData, kBase, kScalarOffset, kSecondData = kBase };

// What a memory instruction does at each lane's address.
struct Access {
  enum class Motion : u8 { None, Load, Store, Atomic, LoadToLds };
  using Update = u64 (*)(u64 old, u64 data, u64 second);

  Motion motion = Motion::None;
  u8 bytes = 0;
  bool is_signed = false;
  Select half = Select::Whole;
  Update update = nullptr;
};

// The queue whose s_waitcnt counter tells that an instruction's result has arrived.
enum class Queue : u8 { None, Vector, Lds, Flat, Scalar };

using Handler = void (*)(Wave&, const Instruction&);
using LaneLoop = void (*)();

struct Definition {
  Handler execute = nullptr;
  LaneLoop loop = nullptr;
  LaneLoop saturating_loop = nullptr;  // what `clamp` means for integers
  u32 variant = 0;                     // for handlers that serve several opcodes
  bool clamps = false;                 // `execute` honours `clamp` by itself
  bool accumulates = false;            // the result is also the last source
  bool keeps_other_half = false;       // a 16-bit result does not zero the rest
  const char* each_half = nullptr;     // the opcode that a packed one applies twice
  Access access;
  Queue queue = Queue::None;
};

struct Instruction : Fields {
  Handler execute;
  LaneLoop loop;
  const Definition* definition;
  const Instruction* inner;  // what a DPP, SDWA or packed instruction wraps
  const Instruction* target;
  const u8* lane_map;
  const char* name;
  u32 address;  // in the code object
};

// An opcode's name, in pieces.
struct Name {
  Name(const char* a, const char* b = "", const char* c = "", const char* d = "",
       const char* e = "")
      : pieces{a, b, c, d, e} {}
  const char* pieces[5];
};

Definition& define(Name name, Handler execute, u32 variant = 0);
// Null if there is no such opcode.
const Definition* find_definition(const char* name);

// Gives `instruction` its handler. It may need `spare` for as long as it lives.
// Returns how many of the two it used.
int bind(Instruction& instruction, Instruction spare[2]);

// One half of a packed instruction's source, as op_sel and neg pick it.
Operand half_operand(const Instruction& instruction, int slot, bool upper, bool wide = false);

void define_scalar();
void define_control();
void define_integer();
void define_float();
void define_division();
void define_conversions();
void define_comparisons();
void define_cross_lane();
void define_packed();
void define_matrix();
void define_global_memory();
void define_lds();

}  // namespace emulator
